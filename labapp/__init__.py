"""Records leakage current in a salt-fog chamber and warns before flashover."""

__version__ = "0.1.0"
