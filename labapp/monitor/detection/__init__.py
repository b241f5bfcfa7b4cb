"""The first stage of the monitor: the voltage, dead inputs, flashovers and faults of the rig."""
