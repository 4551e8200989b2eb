"""The native engine and the k2 engine, behind one interface."""
