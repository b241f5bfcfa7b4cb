"""From the devices to records and captures."""
