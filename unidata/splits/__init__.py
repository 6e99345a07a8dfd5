"""Step 2, which samples belong where: the frozen `Split`, its groups, and the ways to make one."""
