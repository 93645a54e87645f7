"""Text tables, HTML reports and other output files. This package does not import torch."""
