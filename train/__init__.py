"""The workstation side: baselines, networks, calibration and the simulator."""
