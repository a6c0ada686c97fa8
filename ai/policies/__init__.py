"""What a trained agent is: networks, graphs and trees, and the file that holds one."""
