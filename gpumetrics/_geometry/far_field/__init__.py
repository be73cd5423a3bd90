"""Sums of distances in two and three dimensions, in linear time. docs/far-field.md explains the method.

It is the barycentric Lagrange dual tree traversal of Wilson, Vaughn and Krasny (2021), with an error bound in
place of their fixed opening angle.
"""
