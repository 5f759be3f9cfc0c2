"""Estimation on arrays alone.

Shapes are written with G groups, p observed variables, t variables (observed first, then latent),
P rows of the parameter table, Q slots (see `layout`) and n distinct free parameters.
"""
