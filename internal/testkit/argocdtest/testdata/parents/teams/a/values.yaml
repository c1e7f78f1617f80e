size: medium
