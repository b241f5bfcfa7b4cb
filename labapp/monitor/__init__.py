"""Records in, flashovers, forecasts and alarms out. `pipeline` joins the stages."""
