"""The least separation between clusters and the greatest diameter, in each of their senses."""
