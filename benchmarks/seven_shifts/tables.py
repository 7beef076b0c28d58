def publish(runs):
    pass
