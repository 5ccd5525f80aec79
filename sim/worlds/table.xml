<!-- A cluttered table, whose top is at z = 0. Within 0.2 m of the origin it is clear.
     Materials and things are as in room.xml. -->
<mujoco model="table">
  <include file="common.xml"/>
  <visual>
    <quality numslices="48"/>
    <map shadowscale="0.7"/>
  </visual>
  <statistic center="0 0 0.2" extent="2"/>
  <worldbody>
    <light name="lamp" pos="0.75 -0.85 1.3" dir="-0.75 0.85 -1.3" cutoff="32" exponent="2"
           diffuse="0.5 0.47 0.42" ambient="0 0 0"/>
    <light name="daylight" type="directional" dir="-0.3 -0.8 -0.5" castshadow="false"
           diffuse="0.2 0.22 0.25" ambient="0.48 0.48 0.49"/>

    <geom type="plane" size="0.8 0.65 0.1" material="tabletop"/>
    <geom pos="0 0 -0.025" size="0.8 0.65 0.02" material="walnut"/>
    <geom type="plane" pos="0 0 -0.75" size="2 2 1" material="floor"/>
    <geom type="plane" pos="0 0 1.85" size="2 2 1" xyaxes="1 0 0 0 -1 0" material="ceiling"/>
    <geom type="plane" pos="-2 0 0.55" size="2 1.3 1" xyaxes="0 1 0 0 0 1" material="bricks"/>
    <geom type="plane" pos="0 2 0.55" size="2 1.3 1" xyaxes="1 0 0 0 0 1" material="wallpaper"/>
    <geom type="plane" pos="2 0 0.55" size="2 1.3 1" xyaxes="0 -1 0 0 0 1" material="panels"/>
    <geom type="plane" pos="0 -2 0.55" size="2 1.3 1" xyaxes="-1 0 0 0 0 1" material="blank"/>

    <body name="magazine" pos="-0.3 -0.2 0.003" euler="0 0 70">
      <geom size="0.105 0.145 0.003" material="magazine"/>
    </body>
    <body name="carton" pos="-0.46 0.27 0.1" xyaxes="0.4 0.9 0 0 0 1">
      <geom size="0.08 0.1 0.03" material="carton"/>
    </body>
    <body name="books" pos="-0.62 -0.06 0" euler="0 0 100">
      <geom pos="0 0 0.015" size="0.12 0.085 0.015" rgba="0.2 0.3 0.55 1"/>
      <geom pos="0.01 0 0.042" size="0.075 0.11 0.012" euler="0 0 78" material="poster"/>
    </body>
    <body name="orange" pos="-0.24 0.16 0.035">
      <geom type="sphere" size="0.035" rgba="0.95 0.52 0.1 1"/>
    </body>
    <body name="can" pos="-0.37 -0.23 0.056">
      <geom type="cylinder" size="0.032 0.05" rgba="0.2 0.55 0.35 1"/>
      <geom type="cylinder" pos="0 0 0.05" size="0.029 0.002" rgba="0.75 0.76 0.78 1"/>
    </body>
    <body name="pencil" pos="0.13 0.22 0.005" euler="90 65 0">
      <geom type="cylinder" size="0.005 0.08" rgba="0.8 0.15 0.15 1"/>
    </body>
    <body name="postcard" pos="0.02 0.34 0.002" euler="0 0 160">
      <geom size="0.09 0.06 0.002" material="cat"/>
    </body>
    <body name="block" pos="0.1 -0.3 0.025" euler="0 0 25">
      <geom size="0.04 0.025 0.025" rgba="0.2 0.35 0.75 1"/>
    </body>
    <body name="drawing" pos="0.38 -0.1 0.002" euler="0 0 -70">
      <geom size="0.15 0.105 0.002" material="painting"/>
    </body>
  </worldbody>
</mujoco>
