"""What tests share: data, scripted endpoints and ways to run Driftline."""
