<mujoco>
  <compiler angle="radian"/>
  <option gravity="0 0 0"/>
  <worldbody>
    <body name="first"><joint name="x" type="slide" axis="1 0 0" ref="0.5" stiffness="8" springref="1"/><geom size="0.1" mass="2"/></body>
    <body name="second" pos="0 1 0" xyaxes="0 1 0 -1 0 0"><joint name="y" type="slide" axis="1 0 0" armature="1"/><geom size="0.1" mass="3"/></body>
  </worldbody>
  <tendon><fixed name="both"><joint joint="x" coef="1"/><joint joint="y" coef="-2"/></fixed></tendon>
  <actuator>
    <motor name="pull" tendon="both" gear="3" ctrlrange="-1 1"/>
    <velocity name="brake" joint="y" kv="5"/>
  </actuator>
</mujoco>
