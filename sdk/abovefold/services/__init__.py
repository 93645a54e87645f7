"""The operations that change a store. ``repository`` owns the store and its cache."""
