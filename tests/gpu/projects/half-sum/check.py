import torch  # Loads the libraries that the extension links.

import half_sum

total = half_sum.total_of(torch.ones(256, dtype=torch.half, device="cuda")).item()
assert total == 256, f"the total is {total}"
