"""The arithmetic of the 1D-HMM. Equation numbers are those of Heusch et al."""
