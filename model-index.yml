Collections:
  - Name: RADNet
    README: README.md
    Paper:
      Title: "RADNet: A Deep Neural Network Model for Robust Perception in Moving Autonomous Systems"
  - Name: DAPs
    README: configs/proposals/README.md
    Paper:
      Title: "DAPs: Deep Action Proposals for Action Understanding"

# No weights are published. `mim download` needs the field, and given [""] it fetches the config alone.
# Only measured results are listed; docs/results.md has their commands.
Models:
  - Name: radnet_r18_jhmdb
    In Collection: RADNet
    Config: configs/compact/radnet_r18_jhmdb.py
    Weights: [""]
    Metadata:
      Training Data: JHMDB
      Pretrained: ImageNet
      Iterations: 2400
      Batch Size: 16
      Training Time: 38 minutes on two CPU cores, in float32
      Command: mim train radnet_mm radnet_r18_jhmdb.py --seed 0
    Results:
      - Task: Spatio-Temporal Action Detection
        Dataset: JHMDB
        Metrics:
          frame_mAP@0.5: 46.5
          video_mAP@0.2: 52.5
          video_mAP@0.5:0.95: 30.1
  - Name: radnet_r18_jhmdb_two_stream
    In Collection: RADNet
    Config: configs/compact/radnet_r18_jhmdb_two_stream.py
    Weights: [""]
    Metadata:
      Training Data: JHMDB
      Pretrained: ImageNet
      Batch Size: 16
      Training Time: 83 minutes on one CPU core
      Measured With: release 0.1.0, which had no camera guidance
      Command: radnet-mm join_streams RGB FLOW --fusion geometric --out both.pth
    Results:
      - Task: Spatio-Temporal Action Detection
        Dataset: JHMDB
        Metrics:
          frame_mAP@0.5: 53.2
          video_mAP@0.2: 63.2
          video_mAP@0.5:0.95: 35.3
  - Name: radnet_accurate_jhmdb
    In Collection: RADNet
    Config: configs/second_stage/radnet_accurate_jhmdb.py
    Weights: [""]
    Metadata:
      Training Data: JHMDB
      Pretrained: ImageNet, CLIP's data, Kinetics-400, LVD-142M
      Iterations: 2400
      Batch Size: 16
      Training Time: 50 minutes on two CPU cores, in float32
      Command: radnet-mm add_recognizer radnet_accurate_jhmdb.py --checkpoint work_dirs/radnet_r18_jhmdb/iter_2400.pth --out accurate.pth
    Results:
      - Task: Spatio-Temporal Action Detection
        Dataset: JHMDB
        Metrics:
          frame_mAP@0.5: 85.6
          video_mAP@0.2: 86.5
          video_mAP@0.5:0.95: 57.2
  - Name: radnet_fast_jhmdb
    In Collection: RADNet
    Config: configs/second_stage/radnet_fast_jhmdb.py
    Weights: [""]
    Metadata:
      Training Data: JHMDB
      Pretrained: ImageNet
      Iterations: 2400
      Batch Size: 16
      Training Time: 54 minutes on one CPU core
      Measured With: release 0.1.0, which had no camera guidance
      Command: radnet-mm add_recognizer radnet_fast_jhmdb.py --checkpoint work_dirs/radnet_r18_jhmdb/iter_2400.pth --out fast.pth
    Results:
      - Task: Spatio-Temporal Action Detection
        Dataset: JHMDB
        Metrics:
          frame_mAP@0.5: 60.3
          video_mAP@0.2: 63.1
          video_mAP@0.5:0.95: 35.0
  - Name: radnet_r18_jhmdb_flow
    In Collection: RADNet
    Config: configs/compact/radnet_r18_jhmdb_flow.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: radnet_r18_jhmdb_shake
    In Collection: RADNet
    Config: configs/compact/radnet_r18_jhmdb_shake.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: radnet_r18_jaad
    In Collection: RADNet
    Config: configs/compact/radnet_r18_jaad.py
    Weights: [""]
    Metadata: {Training Data: JAAD, Pretrained: ImageNet}
  - Name: radnet_r18_ucf24
    In Collection: RADNet
    Config: configs/compact/radnet_r18_ucf24.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: radnet_fpn_focal_jhmdb
    In Collection: RADNet
    Config: configs/compose/radnet_fpn_focal_jhmdb.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: radnet_slowfast_jhmdb
    In Collection: RADNet
    Config: configs/compose/radnet_slowfast_jhmdb.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: radnet_slowonly_jhmdb
    In Collection: RADNet
    Config: configs/compose/radnet_slowonly_jhmdb.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: radnet_tsm_jhmdb
    In Collection: RADNet
    Config: configs/compose/radnet_tsm_jhmdb.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: radnet_x3d_jhmdb
    In Collection: RADNet
    Config: configs/compose/radnet_x3d_jhmdb.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: slowonly_aligned_recognizer
    In Collection: RADNet
    Config: configs/compose/slowonly_aligned_recognizer.py
    Weights: [""]
  - Name: slowonly_linked_jhmdb
    In Collection: RADNet
    Config: configs/compose/slowonly_linked_jhmdb.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: radnet_demo
    In Collection: RADNet
    Config: configs/demo/radnet_demo.py
    Weights: [""]
  - Name: act_r50_jhmdb
    In Collection: RADNet
    Config: configs/paper/act_r50_jhmdb.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: act_r50_ucf24
    In Collection: RADNet
    Config: configs/paper/act_r50_ucf24.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: radnet_r50_jhmdb
    In Collection: RADNet
    Config: configs/paper/radnet_r50_jhmdb.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: radnet_r50_jhmdb_flow
    In Collection: RADNet
    Config: configs/paper/radnet_r50_jhmdb_flow.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: radnet_r50_jhmdb_two_stream
    In Collection: RADNet
    Config: configs/paper/radnet_r50_jhmdb_two_stream.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: radnet_r50_ucf24_flow
    In Collection: RADNet
    Config: configs/paper/radnet_r50_ucf24_flow.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: radnet_r50_ucf24_own_test
    In Collection: RADNet
    Config: configs/paper/radnet_r50_ucf24_own_test.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: radnet_r50_ucf24_two_stream
    In Collection: RADNet
    Config: configs/paper/radnet_r50_ucf24_two_stream.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: c3d_sports1m
    In Collection: DAPs
    Config: configs/proposals/c3d_sports1m.py
    Weights: [""]
    Metadata: {Training Data: Sports-1M}
  - Name: daps_50salads
    In Collection: DAPs
    Config: configs/proposals/daps_50salads.py
    Weights: [""]
    Metadata: {Training Data: 50 Salads}
  - Name: daps_activitynet
    In Collection: DAPs
    Config: configs/proposals/daps_activitynet.py
    Weights: [""]
    Metadata: {Training Data: ActivityNet}
  - Name: daps_c3d_thumos14
    In Collection: DAPs
    Config: configs/proposals/daps_c3d_thumos14.py
    Weights: [""]
    Metadata: {Training Data: THUMOS14}
  - Name: daps_r18_ucf24
    In Collection: DAPs
    Config: configs/proposals/daps_r18_ucf24.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: daps_slowonly_ucf24
    In Collection: DAPs
    Config: configs/proposals/daps_slowonly_ucf24.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: pairs_50salads
    In Collection: DAPs
    Config: configs/proposals/pairs_50salads.py
    Weights: [""]
    Metadata: {Training Data: 50 Salads}
  - Name: pairs_xclip_ucf24
    In Collection: DAPs
    Config: configs/proposals/pairs_xclip_ucf24.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: radnet_r50_ucf24
    In Collection: RADNet
    Config: configs/radnet_r50_ucf24.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: radnet_accurate_ucf24
    In Collection: RADNet
    Config: configs/second_stage/radnet_accurate_ucf24.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: radnet_fast_ucf24
    In Collection: RADNet
    Config: configs/second_stage/radnet_fast_ucf24.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: ablation_r18_jhmdb_act
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_act.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_align
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_align.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_align_fuse
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_align_fuse.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_align_refine
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_align_refine.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_act_2
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_act_2.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_act_4
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_act_4.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_act_7
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_act_7.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_learned
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_learned.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_measured
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_measured.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_both
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_both.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_matched
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_matched.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_guided
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_guided.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_full
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_full.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_fuse_avg
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_fuse_avg.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_fuse_concat
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_fuse_concat.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r18_jhmdb_fuse_weighted
    In Collection: RADNet
    Config: configs/ablation/ablation_r18_jhmdb_fuse_weighted.py
    Weights: [""]
    Metadata: {Training Data: JHMDB}
  - Name: ablation_r50_ucf24_act
    In Collection: RADNet
    Config: configs/ablation/ablation_r50_ucf24_act.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: ablation_r50_ucf24_align
    In Collection: RADNet
    Config: configs/ablation/ablation_r50_ucf24_align.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: ablation_r50_ucf24_align_fuse
    In Collection: RADNet
    Config: configs/ablation/ablation_r50_ucf24_align_fuse.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: ablation_r50_ucf24_align_refine
    In Collection: RADNet
    Config: configs/ablation/ablation_r50_ucf24_align_refine.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: ablation_r50_ucf24_full
    In Collection: RADNet
    Config: configs/ablation/ablation_r50_ucf24_full.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: ablation_r50_ucf24_fuse_avg
    In Collection: RADNet
    Config: configs/ablation/ablation_r50_ucf24_fuse_avg.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: ablation_r50_ucf24_fuse_concat
    In Collection: RADNet
    Config: configs/ablation/ablation_r50_ucf24_fuse_concat.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: ablation_r50_ucf24_fuse_weighted
    In Collection: RADNet
    Config: configs/ablation/ablation_r50_ucf24_fuse_weighted.py
    Weights: [""]
    Metadata: {Training Data: UCF101-24}
  - Name: people_text_jhmdb
    In Collection: RADNet
    Config: configs/people/people_text_jhmdb.py
    Weights: [""]
    Metadata:
      Training Data: None
      Pretrained: COCO, CLIP's data, Kinetics-400
      Command: mim test radnet_mm people_text_jhmdb.py
    Results:
      - Task: Spatio-Temporal Action Detection
        Dataset: JHMDB
        Metrics:
          frame_mAP@0.5: 59.9
          video_mAP@0.2: 60.7
          video_mAP@0.5:0.95: 34.5
  - Name: people_text_ucf24
    In Collection: RADNet
    Config: configs/people/people_text_ucf24.py
    Weights: [""]
    Metadata: {Training Data: None}
  - Name: people_fitted_jhmdb
    In Collection: RADNet
    Config: configs/people/people_fitted_jhmdb.py
    Weights: [""]
    Metadata:
      Training Data: JHMDB, five videos a class
      Pretrained: COCO, CLIP's data, Kinetics-400, LVD-142M
      Command: mim train radnet_mm people_fitted_jhmdb.py --seed 0 --cfg-options data.videos_per_class=5
    Results:
      - Task: Spatio-Temporal Action Detection
        Dataset: JHMDB
        Metrics:
          frame_mAP@0.5: 83.9
          video_mAP@0.2: 85.2
          video_mAP@0.5:0.95: 55.9
  - Name: people_tracks
    In Collection: RADNet
    Config: configs/people/people_tracks.py
    Weights: [""]
    Metadata: {Training Data: None}
