"""Reading, splitting and simulating click logs. This package does not import torch."""
