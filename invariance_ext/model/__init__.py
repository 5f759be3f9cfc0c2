"""The joint semopy model, and what a fit returns."""
