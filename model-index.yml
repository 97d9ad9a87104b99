Collections:
  - Name: RADNet
    README: README.md
    Paper:
      Title: "RADNet: A Deep Neural Network Model for Robust Perception in Moving Autonomous Systems"

# No weights are published. Only measured results are listed; docs/results.md has their commands.
Models:
  - Name: radnet_r18_jhmdb
    In Collection: RADNet
    Config: configs/radnet_r18_jhmdb.py
    Metadata:
      Training Data: JHMDB
      Pretrained: ImageNet
      Iterations: 2400
      Batch Size: 16
      Training Time: 51 minutes on one CPU core
      Frames a Second: 95 on two CPU cores
      Command: mim train radnet_mm radnet_r18_jhmdb.py --seed 0
    Results:
      - Task: Spatio-Temporal Action Detection
        Dataset: JHMDB
        Metrics:
          frame_mAP@0.5: 45.5
          video_mAP@0.2: 53.7
          video_mAP@0.5:0.95: 30.4
  - Name: radnet_fast_jhmdb
    In Collection: RADNet
    Config: configs/radnet_fast_jhmdb.py
    Metadata:
      Training Data: JHMDB
      Pretrained: ImageNet
      Iterations: 2400
      Batch Size: 16
      Training Time: 54 minutes on one CPU core
      Frames a Second: 73 on two CPU cores
      Command: radnet-mm add_recognizer radnet_fast_jhmdb.py --checkpoint work_dirs/radnet_r18_jhmdb/iter_2400.pth --out fast.pth
    Results:
      - Task: Spatio-Temporal Action Detection
        Dataset: JHMDB
        Metrics:
          frame_mAP@0.5: 60.3
          video_mAP@0.2: 63.1
          video_mAP@0.5:0.95: 35.0
  - Name: radnet_accurate_jhmdb
    In Collection: RADNet
    Config: configs/radnet_accurate_jhmdb.py
    Metadata:
      Training Data: JHMDB
      Pretrained: ImageNet, CLIP's data, Kinetics-400, LVD-142M
      Iterations: 2400
      Batch Size: 16
      Training Time: 64 minutes on one CPU core
      Frames a Second: 32 on two CPU cores
      Command: radnet-mm add_recognizer radnet_accurate_jhmdb.py --checkpoint work_dirs/radnet_r18_jhmdb/iter_2400.pth --out accurate.pth
    Results:
      - Task: Spatio-Temporal Action Detection
        Dataset: JHMDB
        Metrics:
          frame_mAP@0.5: 84.5
          video_mAP@0.2: 86.0
          video_mAP@0.5:0.95: 55.8
  - Name: radnet_r18_jhmdb_two_stream
    In Collection: RADNet
    Config: configs/radnet_r18_jhmdb_two_stream.py
    Metadata:
      Training Data: JHMDB
      Pretrained: ImageNet
      Batch Size: 16
      Training Time: 83 minutes on one CPU core
      Command: radnet-mm join_streams RGB FLOW --fusion geometric --out both.pth
    Results:
      - Task: Spatio-Temporal Action Detection
        Dataset: JHMDB
        Metrics:
          frame_mAP@0.5: 53.2
          video_mAP@0.2: 63.2
          video_mAP@0.5:0.95: 35.3
  - Name: radnet_r18_ucf24
    In Collection: RADNet
    Config: configs/radnet_r18_ucf24.py
    Metadata:
      Training Data: UCF101-24
    Results: []
  - Name: radnet_fast_ucf24
    In Collection: RADNet
    Config: configs/radnet_fast_ucf24.py
    Metadata:
      Training Data: UCF101-24
    Results: []
  - Name: radnet_accurate_ucf24
    In Collection: RADNet
    Config: configs/radnet_accurate_ucf24.py
    Metadata:
      Training Data: UCF101-24
    Results: []
  - Name: radnet_r50_jhmdb
    In Collection: RADNet
    Config: configs/radnet_r50_jhmdb.py
    Metadata:
      Training Data: JHMDB
    Results: []
  - Name: radnet_r50_ucf24
    In Collection: RADNet
    Config: configs/radnet_r50_ucf24.py
    Metadata:
      Training Data: UCF101-24
    Results: []
  - Name: act_r50_jhmdb
    In Collection: RADNet
    Config: configs/act_r50_jhmdb.py
    Metadata:
      Training Data: JHMDB
    Results: []
  - Name: act_r50_ucf24
    In Collection: RADNet
    Config: configs/act_r50_ucf24.py
    Metadata:
      Training Data: UCF101-24
    Results: []
