"""Each sample's classes: how they are held (`class_map`), read (`cells`, `parsing`) and saved (`schema`)."""
