from ._gym import make_gym as make_gym
from ._gym_vector import make_gym_vec as make_gym_vec
from ._observations import text_observations as text_observations
from ._observations import view_observations as view_observations
from ._rewards import mixed_rewards as mixed_rewards
from ._sb3 import make_sb3 as make_sb3
