"""Systems to train and test on: the named ones, and the kinds from which users define their own."""

from host.systems.catalogue import SYSTEMS, generalized_henon
from host.systems.dynamics import Delayed, Driven, Flow, Map, System

__all__ = ["SYSTEMS", "Delayed", "Driven", "Flow", "Map", "System", "generalized_henon"]
