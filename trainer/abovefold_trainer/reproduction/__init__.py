"""The paper's two evaluation protocols."""
