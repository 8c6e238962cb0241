"""The on-chip learners: accuracy beside their peers, drift, anomalies and cost."""
