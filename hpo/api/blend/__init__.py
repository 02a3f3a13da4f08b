"""`hpo tune` with no learner named: several learners in one search, and a blend of the best."""
