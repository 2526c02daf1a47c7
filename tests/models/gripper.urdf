<?xml version="1.0"?>
<robot name="gripper">
  <material name="red"><color rgba="1 0 0 1"/></material>
  <link name="base">
    <inertial><mass value="4"/><inertia ixx="0.1" iyy="0.1" izz="0.1"/></inertial>
    <visual><geometry><mesh filename="package://models/Wedge.DAE"/></geometry></visual>
  </link>
  <!-- Two hinges with no mass between them: a universal joint. -->
  <link name="cross"/>
  <link name="arm">
    <inertial><origin xyz="0 0 -0.5"/><mass value="2"/><inertia ixx="0.1" iyy="0.1" izz="0.01"/></inertial>
    <visual><origin xyz="0 0 -0.5"/><geometry><cylinder radius="0.05" length="1"/></geometry><material name="red"/></visual>
  </link>
  <link name="left"><inertial><mass value="0.5"/><inertia ixx="0.001" iyy="0.001" izz="0.001"/></inertial></link>
  <link name="right"><inertial><mass value="0.5"/><inertia ixx="0.001" iyy="0.001" izz="0.001"/></inertial></link>
  <joint name="roll" type="continuous"><parent link="base"/><child link="cross"/><origin xyz="0 0 2"/></joint>
  <joint name="pitch" type="revolute">
    <parent link="cross"/><child link="arm"/><axis xyz="0 1 0"/><limit lower="-1" upper="1" effort="1" velocity="1"/>
  </joint>
  <joint name="open" type="prismatic">
    <parent link="arm"/><child link="left"/><origin xyz="0 0 -1"/><axis xyz="0 1 0"/><limit lower="0.01" upper="0.1"/>
  </joint>
  <joint name="follow" type="prismatic">
    <parent link="arm"/><child link="right"/><origin xyz="0 0 -1"/><axis xyz="0 1 0"/><limit lower="0" upper="0"/>
    <mimic joint="open" multiplier="-1"/>
  </joint>
  <gazebo reference="arm"><unknown/></gazebo>
</robot>
