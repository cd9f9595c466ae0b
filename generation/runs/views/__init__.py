"""The pages under Models, and the Generate tab of a dataset."""
