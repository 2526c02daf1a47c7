<mujoco>
  <option gravity="0 0 -10"/>
  <worldbody>
    <body name="handle" mocap="true" pos="1 0 1"/>
    <body name="held" pos="1 0 0.5"><freejoint/><geom size="0.1"/></body>
    <body name="top" pos="0 0 1"><joint name="lift" type="slide" stiffness="8"/><joint type="ball"/><geom size="0.1" mass="2"/></body>
  </worldbody>
  <equality><weld body1="handle" body2="held"/></equality>
</mujoco>
