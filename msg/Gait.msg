# How one person walks.
uint32 id
# m/s
float64 speed
# Steps a second.
float64 step_rate
# Metres.
float64 step_length
