"""Each sample's classes: how they are held (`class_map`), read (`parsing`) and saved (`schema`)."""
