"""What runs after a scan, with its settings: exports, changes of marks, and watching."""
