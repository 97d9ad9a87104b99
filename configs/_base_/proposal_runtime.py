_base_ = 'default_runtime.py'

default_hooks = dict(
    logger=dict(interval=100),
    visualization=dict(_delete_=True, type='TimelineHook', enable=False),
)
