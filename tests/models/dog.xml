<mujoco model="dog">
  <default>
    <position kp="2000" kv="10" ctrlrange="-1 1"/>
    <default class="leg">
      <joint axis="0 1 0" range="-60 60" damping="0.2" armature="0.01"/>
      <geom type="capsule" size="0.02" mass="0.5"/>
    </default>
  </default>
  <include file="floor.xml"/>
  <worldbody>
    <body name="trunk" pos="0 0 0.45" childclass="leg">
      <freejoint/><geom type="box" size="0.3 0.12 0.05" mass="6"/>
      <body name="fl_thigh" pos="0.25 0.15 0">
        <joint name="fl_side" axis="1 0 0"/><joint name="fl_hip"/><geom fromto="0 0 0 -0.1 0 -0.2"/>
        <body name="fl_shin" pos="-0.1 0 -0.2"><joint name="fl_knee"/><geom fromto="0 0 0 0.1 0 -0.2"/></body>
      </body>
      <body name="fr_thigh" pos="0.25 -0.15 0">
        <joint name="fr_side" axis="1 0 0"/><joint name="fr_hip"/><geom fromto="0 0 0 -0.1 0 -0.2"/>
        <body name="fr_shin" pos="-0.1 0 -0.2"><joint name="fr_knee"/><geom fromto="0 0 0 0.1 0 -0.2"/></body>
      </body>
      <body name="hl_thigh" pos="-0.25 0.15 0">
        <joint name="hl_side" axis="1 0 0"/><joint name="hl_hip"/><geom fromto="0 0 0 -0.1 0 -0.2"/>
        <body name="hl_shin" pos="-0.1 0 -0.2"><joint name="hl_knee"/><geom fromto="0 0 0 0.1 0 -0.2"/></body>
      </body>
      <body name="hr_thigh" pos="-0.25 -0.15 0">
        <joint name="hr_side" axis="1 0 0"/><joint name="hr_hip"/><geom fromto="0 0 0 -0.1 0 -0.2"/>
        <body name="hr_shin" pos="-0.1 0 -0.2"><joint name="hr_knee"/><geom fromto="0 0 0 0.1 0 -0.2"/></body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="fl_side"/><position joint="fl_hip"/><position joint="fl_knee"/>
    <position joint="fr_side"/><position joint="fr_hip"/><position joint="fr_knee"/>
    <position joint="hl_side"/><position joint="hl_hip"/><position joint="hl_knee"/>
    <position joint="hr_side"/><position joint="hr_hip"/><position joint="hr_knee"/>
  </actuator>
</mujoco>
