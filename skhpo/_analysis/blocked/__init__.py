"""ANOVA, effects and comparisons of a blocked grid."""
