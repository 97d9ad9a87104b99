default_scope = 'radnet_mm'
custom_imports = dict(imports=['radnet_mm.registry'])
runner_type = 'radnet_mm.VideoRunner'

default_hooks = dict(
    runtime_info=dict(type='DeferredInfoHook'),
    timer=dict(type='IterTimerHook'),
    logger=dict(type='LoggerHook', interval=20, log_metric_by_epoch=False),
    param_scheduler=dict(type='ParamSchedulerHook'),
    checkpoint=dict(type='CheckpointHook', by_epoch=False, interval=1000, max_keep_ckpts=3),
    visualization=dict(type='TubeVisualizationHook', enable=False),
)
log_processor = dict(type='LogProcessor', by_epoch=False, window_size=20)
log_level = 'INFO'

# Add dict(type='TensorboardVisBackend') for TensorBoard.
visualizer = dict(type='Visualizer', vis_backends=[dict(type='JsonLogBackend')])

env_cfg = dict(cudnn_benchmark=True, mp_cfg=dict(mp_start_method='fork'))
randomness = dict(seed=None, deterministic=False)

load_from = None
resume = False
