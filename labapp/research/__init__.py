"""The two research tools: the study of forecasters, and surge levels from weather."""
