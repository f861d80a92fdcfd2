"""What Stable-Baselines3 and its Zoo call our settings. A near-spelling of theirs may mean something else here."""

import difflib
from collections.abc import Collection, Iterable

from .errors import UserError, find_name, match_name

# For each of their names: our candidates, of which the first that the algorithm has is meant; and how the two differ.
OURS: dict[str, tuple[str, str]] = {
    "total_timesteps": ("steps", ""),
    "n_timesteps": ("steps", ""),
    "n_envs": ("worlds", ""),
    "n_steps": ("rollout_steps lookahead", ""),
    "n_epochs": ("epochs", ""),
    "clip_range": ("clip", ""),
    "ent_coef": ("entropy_bonus temperature", ""),
    "vf_coef": ("critic_speed", "the critic has its own optimiser, and this multiplies its learning rate"),
    "normalize_advantage": ("standardise", ""),
    "net_arch": ("hidden", "one list, for the actor and the critic alike"),
    "activation_fn": ("activation", "tanh or relu"),
    "policy_kwargs": ("hidden", "that takes its net_arch, and 'activation' its activation_fn"),
    "optimizer_class": ("optimiser", "adam or sgd"),
    "log_std_init": ("action_deviation", "the deviation itself and not its log, with half the range as 1"),
    "buffer_size": ("memory", ""),
    "learning_starts": ("warmup_steps", ""),
    "train_freq": ("train_every", "the steps for each update, so train_freq × n_envs / gradient_steps"),
    "gradient_steps": ("train_every", "the steps for each update, so train_freq × n_envs / gradient_steps"),
    "tau": ("target_blend", ""),
    "target_update_interval": ("target_every", "it counts updates, not steps"),
    "exploration_fraction": ("explore_steps", "a count of steps, not a share of them"),
    "exploration_initial_eps": ("epsilon_start", ""),
    "exploration_final_eps": ("epsilon_end", ""),
    "target_policy_noise": ("target_noise", ""),
    "target_noise_clip": ("noise_clip", ""),
    "action_noise": ("exploration", "the deviation of Gaussian noise"),
    "noise_std": ("exploration", ""),
    "n_critics": ("twin_critics", "true for two, false for one"),
    "eval_freq": ("eval_every", "it counts the steps of all worlds"),
    "normalize": ("scale_inputs", "on by default, and fixed at the start; 'reward_scale' scales rewards"),
    "max_episode_steps": ("max_steps", ""),
    "frame_stack": ("history", "a setting of the task"),
    "policy": ("", "the network is an MLP unless 'network' names a plugin's"),
    "tensorboard_log": ("", "use --tensorboard"),
    "env_kwargs": ("", "give each of the environment's arguments as a setting"),
    "env_wrapper": ("", "wrap the environment in a function, and name that as FILE.py:function"),
    **dict.fromkeys(("clip_range_vf", "target_kl", "use_sde", "sde_sample_freq", "use_rms_prop"), ("", "")),
    **dict.fromkeys(("rms_prop_eps", "ortho_init", "noise_type", "verbose"), ("", "")),
}
_SYMBOLS = {"lr": "learning_rate", "alpha": "learning_rate", "epsilon": "epsilon_end", "discount": "gamma"}
_NOISE_NAMES = dict.fromkeys(("obs_noise", "observation_noise"), "sensor_noise")


def counterpart(theirs: str, names: Collection[str] | None) -> str:
    """A sentence that says which of our `names` stands for one of Stable-Baselines3's."""
    candidates, note = OURS[theirs]
    ending = f": {note}." if note else "."
    if not candidates:
        return f"'{theirs}' has no counterpart here{ending}"
    ours = [name for name in candidates.split() if names is None or name in names]
    if not ours:
        return f"'{theirs}' would be '{candidates.split()[0]}', which this algorithm does not have."
    return f"'{theirs}' is '{ours[0]}' here{ending}"


def hints(keys: Iterable[str], names: Collection[str] | None) -> str:
    """A line for each of `keys` that is one of theirs and not among our `names`."""
    theirs = (find_name(key, OURS) for key in keys if not find_name(key, names or ()))
    return "".join(f"\n  {counterpart(key, names)}" for key in dict.fromkeys(filter(None, theirs)))


def match_setting(typed: str, names: Collection[str], beside: Iterable[str] = ()) -> str:
    """Like `match_name`, but it explains one of Stable-Baselines3's names, and any others `beside` it."""
    if find_name(typed, names) is None:
        if (meant := (_SYMBOLS | _NOISE_NAMES).get(typed.casefold())) in names:
            raise UserError(f"Unknown setting '{typed}'. Did you mean '{meant}'?")
        near = difflib.get_close_matches(typed.casefold()[:100], [*names, *OURS], n=1)
        theirs = find_name(typed, OURS) or next(iter(near), "")
        if theirs in OURS and theirs not in names:
            raise UserError(
                f"Unknown setting '{typed[:100]}'. Stable-Baselines3's names differ from Upright's:"
                + hints([theirs, *beside], names)
            )
    return match_name(typed, names, "setting")
