"""Python loads this into every service of the lab. Their heaps are large, so frequent garbage collection is costly."""
import gc

gc.set_threshold(50_000, 20, 100)
