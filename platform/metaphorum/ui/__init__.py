"""The page frame, the stylesheet and the components that all apps share."""
