model = {'type': 'RADNet',
 'clip_len': 2,
 'frame_interval': 7,
 'input_size': (64, 48),
 'backbone': {'type': 'mmdet.ResNet',
              'depth': 18,
              'out_indices': (0, 1),
              'frozen_stages': 0,
              'norm_eval': True,
              'conv_cfg': {'type': 'radnet_mm.FastConv2d'},
              'init_cfg': None,
              'base_channels': 4,
              'num_stages': 2,
              'strides': (2, 2),
              'dilations': (1, 1)},
 'frame_neck': [{'type': 'SSDExtrasNeck',
                 'num_stages': 1,
                 'num_blocks': 1,
                 'out_channels': 4,
                 'inner_channels': 2}],
 'neck': [{'type': 'OffsetPyramidNeck', 'refine': True},
          {'type': 'TemporalMergeNeck', 'mode': 'concat'},
          {'type': 'GlobalFusionNeck', 'mode': 'weighted', 'reduction': 2}],
 'head': {'type': 'TubeletSSDHead',
          'num_classes': 2,
          'anchor_sizes': (0.28, 0.45, 0.65, 0.85, 1.05),
          'anchor_generator': {'type': 'mmdet.SSDAnchorGenerator',
                               'scale_major': False,
                               'ratios': [[], [], [], []]},
          'loss_cls': {'type': 'mmdet.CrossEntropyLoss', 'use_sigmoid': False},
          'loss_bbox': {'type': 'mmdet.SmoothL1Loss'}},
 'linker': {'type': 'TubeLinker'},
 'test_cfg': {'precision': 'float32'}}
data = {'ann_file': 'annotations.json',
 'videos': 'videos',
 'source': 'JHMDB is published at http://jhmdb.is.tue.mpg.de, and its tubes (JHMDB-GT.pkl) '
           "with the ACT detector's code, at "
           'https://github.com/vkalogeiton/caffe/tree/act-detector.',
 'train_split': 'train1',
 'test_split': 'test1',
 'held_out': 0,
 'skip_missing': False,
 'modality': 'rgb',
 'flow': None,
 'test_shake': None}
train_pipeline = [{'type': 'DecodeClip', 'modality': 'rgb'},
 {'type': 'WarpClip', 'size': (64, 48), 'max_zoom_out': 1, 'min_ious': ()},
 {'type': 'ColorJitterClip'}, {'type': 'PackClip'}]
test_pipeline = [{'type': 'StreamVideo',
  'modality': 'rgb',
  'shake': None,
  'transforms': [{'type': 'mmaction.Resize',
                  'scale': (64, 48),
                  'keep_ratio': False}]}]
train_dataloader = {'batch_size': 4,
 'num_workers': 0,
 'sampler': {'type': 'InfiniteSampler', 'shuffle': True},
 'collate_fn': {'type': 'radnet_mm.collate_clips'},
 'dataset': {'type': 'TubeDataset',
             'ann_file': 'annotations.json',
             'data_prefix': {'video': 'videos', 'flow': None},
             'source': 'JHMDB is published at http://jhmdb.is.tue.mpg.de, and '
                       "its tubes (JHMDB-GT.pkl) with the ACT detector's code, "
                       'at '
                       'https://github.com/vkalogeiton/caffe/tree/act-detector.',
             'skip_missing': False,
             'split': 'train1',
             'held_out': 0,
             'clip_len': 2,
             'frame_interval': 7,
             'pipeline': [{'type': 'DecodeClip', 'modality': 'rgb'},
                          {'type': 'WarpClip',
                           'size': (64, 48),
                           'max_zoom_out': 1,
                           'min_ious': ()},
                          {'type': 'ColorJitterClip'}, {'type': 'PackClip'}],
             'metainfo': {'classes': ['red', 'blue']}}}
val_dataloader = None
test_dataloader = {'batch_size': 1,
 'num_workers': 0,
 'sampler': {'type': 'DefaultSampler', 'shuffle': False},
 'dataset': {'type': 'TubeDataset',
             'ann_file': 'annotations.json',
             'data_prefix': {'video': 'videos', 'flow': None},
             'source': 'JHMDB is published at http://jhmdb.is.tue.mpg.de, and '
                       "its tubes (JHMDB-GT.pkl) with the ACT detector's code, "
                       'at '
                       'https://github.com/vkalogeiton/caffe/tree/act-detector.',
             'skip_missing': False,
             'split': 'test1',
             'held_out': 0.0,
             'clip_len': 2,
             'frame_interval': 7,
             'pipeline': [{'type': 'StreamVideo',
                           'modality': 'rgb',
                           'shake': None,
                           'transforms': [{'type': 'mmaction.Resize',
                                           'scale': (64, 48),
                                           'keep_ratio': False}]}],
             'subset': 'train',
             'test_mode': True,
             'metainfo': {'classes': ['red', 'blue']}}}
val_cfg = None
test_cfg = {'type': 'TestLoop'}
val_evaluator = None
test_evaluator = {'type': 'TubeMetric', 'protocol': 'act'}
train_cfg = {'type': 'ResumableTrainLoop', 'max_iters': 1000, 'val_interval': 600}
optim_wrapper = {'type': 'AutocastOptimWrapper',
 'precision': 'float32',
 'optimizer': {'type': 'AdamW', 'lr': 0.01, 'weight_decay': 0.05},
 'paramwise_cfg': {'custom_keys': {'backbone': {'lr_mult': 0.5}},
                   'norm_decay_mult': 0,
                   'bias_decay_mult': 0},
 'clip_grad': {'max_norm': 10}}
param_scheduler = [{'type': 'LinearLR', 'start_factor': 0.01, 'by_epoch': False, 'end': 100},
 {'type': 'CosineAnnealingLR',
  'eta_min_ratio': 0.01,
  'by_epoch': False,
  'end': 1000}]
auto_scale_lr = {'enable': False, 'base_batch_size': 16}
default_scope = 'radnet_mm'
custom_imports = {'imports': ['radnet_mm.registry']}
runner_type = 'radnet_mm.VideoRunner'
default_hooks = {'runtime_info': {'type': 'DeferredInfoHook'},
 'timer': {'type': 'IterTimerHook'},
 'logger': {'type': 'LoggerHook', 'interval': 20, 'log_metric_by_epoch': False},
 'param_scheduler': {'type': 'ParamSchedulerHook'},
 'checkpoint': {'type': 'CheckpointHook',
                'by_epoch': False,
                'interval': 1000,
                'max_keep_ckpts': 3,
                'out_dir': 'work_dirs'},
 'visualization': {'type': 'TubeVisualizationHook', 'enable': False}}
log_processor = {'type': 'LogProcessor', 'by_epoch': False, 'window_size': 20}
log_level = 'INFO'
visualizer = {'type': 'Visualizer', 'vis_backends': [{'type': 'LocalVisBackend'}]}
env_cfg = {'cudnn_benchmark': True, 'mp_cfg': {'mp_start_method': 'fork'}}
randomness = {'seed': 0, 'deterministic': False}
load_from = 'first.safetensors'
resume = False
launcher = 'none'
work_dir = 'work_dirs/radnet_r18_jhmdb'
