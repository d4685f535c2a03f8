"""The truss paper's nine-bay bridge: in its laboratory, or out in the weather. See docs/simulator.md."""
