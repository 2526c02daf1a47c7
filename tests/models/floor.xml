<mujoco><option gravity="0 0 -10"/><worldbody><geom type="plane" size="0 0 1"/></worldbody></mujoco>
