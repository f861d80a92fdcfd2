import upright

run = upright.train("cartpole", "ppo", until_solved=True)
run.best.save("balancer.safetensors")
policy = upright.load_policy("balancer.safetensors")
print(policy.act([0.0, 0.0, 0.1, 0.5]), upright.evaluate(policy).mean)
