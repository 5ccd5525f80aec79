<?xml version="1.0"?>
<!-- A six-joint arm that hangs over the table, so that it reaches every side of what stands at the origin.
     It has a camera on its wrist and a gripper, and a second camera stands on the table. -->
<robot name="arm">
  <material name="dark"><color rgba="0.15 0.15 0.17 1"/></material>
  <material name="metal"><color rgba="0.7 0.72 0.75 1"/></material>
  <material name="yellow"><color rgba="1 0.78 0 1"/></material>
  <link name="base_link">
    <inertial><origin xyz="0 0 0"/><mass value="10"/><inertia ixx="0.1" iyy="0.1" izz="0.1" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 1.425"/><geometry><cylinder radius="0.06" length="0.85"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="0.63 0 0.17"/><geometry><cylinder radius="0.008" length="0.34"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/>
    <origin xyz="0 0 1" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-6.2832" upper="6.2832" effort="150" velocity="2"/>
  </joint>
  <link name="shoulder_link">
    <inertial><origin xyz="0 0 0"/><mass value="3"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.06"/><geometry><cylinder radius="0.06" length="0.12"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/>
    <origin xyz="0 0 -0.1" rpy="0 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-2" upper="2" effort="150" velocity="2"/>
  </joint>
  <link name="upper_arm_link">
    <inertial><origin xyz="0 0 -0.25"/><mass value="4"/><inertia ixx="0.08" iyy="0.08" izz="0.08" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.25"/><geometry><cylinder radius="0.04" length="0.5"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm_link"/><child link="forearm_link"/>
    <origin xyz="0 0 -0.5" rpy="0 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-2.7" upper="2.7" effort="100" velocity="2"/>
  </joint>
  <link name="forearm_link">
    <inertial><origin xyz="0 0 -0.2"/><mass value="2"/><inertia ixx="0.04" iyy="0.04" izz="0.04" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.05" length="0.11"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 0 -0.2"/><geometry><cylinder radius="0.03" length="0.4"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm_link"/><child link="wrist_1_link"/>
    <origin xyz="0 0 -0.4" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.1416" upper="3.1416" effort="28" velocity="2"/>
  </joint>
  <link name="wrist_1_link">
    <inertial><origin xyz="0 0 0"/><mass value="0.8"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.03"/><geometry><cylinder radius="0.03" length="0.06"/></geometry><material name="metal"/></visual>
  </link>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1_link"/><child link="wrist_2_link"/>
    <origin xyz="0 0 -0.06" rpy="0 0 0"/><axis xyz="0 -1 0"/>
    <limit lower="-2.2" upper="2.2" effort="28" velocity="2"/>
  </joint>
  <link name="wrist_2_link">
    <inertial><origin xyz="0 0 0"/><mass value="0.8"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0" rpy="1.570796327 0 0"/><geometry><cylinder radius="0.036" length="0.08"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2_link"/><child link="tool0"/>
    <origin xyz="0 0 -0.05" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-6.2832" upper="6.2832" effort="28" velocity="2"/>
  </joint>
  <link name="tool0">
    <inertial><origin xyz="0 0 0"/><mass value="0.6"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.01"/><geometry><cylinder radius="0.03" length="0.04"/></geometry><material name="metal"/></visual>
    <visual><origin xyz="0 0.021 -0.06"/><geometry><box size="0.016 0.008 0.06"/></geometry><material name="dark"/></visual>
    <visual><origin xyz="0 -0.021 -0.06"/><geometry><box size="0.016 0.008 0.06"/></geometry><material name="dark"/></visual>
  </link>
  <joint name="camera_mount" type="fixed">
    <parent link="tool0"/><child link="camera_link"/>
    <origin xyz="-0.06 0 -0.04" rpy="0 1.570796327 3.141592654"/>
  </joint>
  <link name="camera_link">
    <inertial><origin xyz="0 0 0"/><mass value="0.2"/><inertia ixx="0.0002" iyy="0.0002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.022 0 0"/><geometry><box size="0.04 0.07 0.04"/></geometry><material name="yellow"/></visual>
  </link>
  <joint name="camera_optical" type="fixed">
    <parent link="camera_link"/><child link="camera_optical_frame"/>
    <origin xyz="0 0 0" rpy="-1.570796327 0 -1.570796327"/>
  </joint>
  <link name="camera_optical_frame"/>
  <joint name="fixed_camera_mount" type="fixed">
    <parent link="base_link"/><child link="fixed_camera_link"/>
    <origin xyz="0.5909 0 0.3542" rpy="0 0.174533 3.141592654"/>
  </joint>
  <link name="fixed_camera_link">
    <inertial><origin xyz="0 0 0"/><mass value="0.2"/><inertia ixx="0.0002" iyy="0.0002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="-0.022 0 0"/><geometry><box size="0.04 0.07 0.04"/></geometry><material name="yellow"/></visual>
  </link>
  <joint name="fixed_camera_optical" type="fixed">
    <parent link="fixed_camera_link"/><child link="fixed_camera_optical_frame"/>
    <origin xyz="0 0 0" rpy="-1.570796327 0 -1.570796327"/>
  </joint>
  <link name="fixed_camera_optical_frame"/>
</robot>
