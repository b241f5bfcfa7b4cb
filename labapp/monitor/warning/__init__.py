"""The second stage of the monitor: the precursors of a flashover, as watch and warning."""
