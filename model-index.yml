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
    Results:
      - Task: Spatio-Temporal Action Detection
        Dataset: JHMDB
        Metrics:
          frame_mAP@0.5: 45.5
          video_mAP@0.2: 53.7
          video_mAP@0.5:0.95: 30.4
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
