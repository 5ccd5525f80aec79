<!-- A living room of 5 x 4.2 x 2.6 m. The robot starts at the origin and faces +x, the brick wall.
     The wall on its right is blank. A material that is not defined is the picture of that name in
     ../textures. Each named body is a thing that can be moved or removed. -->
<mujoco model="room">
  <include file="common.xml"/>
  <statistic center="0.3 0.1 1.3" extent="4"/>
  <asset>
    <material name="glow" rgba="1 0.95 0.8 1" emission="0.8"/>
    <material name="garden" emission="0.6"/>
    <material name="ceiling" emission="0.15"/>
  </asset>
  <worldbody>
    <light name="lamp" pos="0.5 0.2 2.42" dir="0 0 -1" cutoff="72" exponent="1.5" attenuation="1 0 0.03"
           diffuse="0.52 0.47 0.39" ambient="0 0 0"/>
    <light name="daylight" type="directional" dir="0.45 -0.8 -0.35" castshadow="false"
           diffuse="0.27 0.29 0.32" ambient="0.5 0.5 0.51"/>
    <light name="reading_lamp" pos="-0.55 0.8 1.5" cutoff="180" exponent="0" attenuation="1 0 0.25"
           castshadow="false" diffuse="0.5 0.42 0.3" ambient="0 0 0"/>

    <geom type="plane" pos="0.3 0.1 0" size="2.5 2.1 0.2" material="floor"/>
    <geom type="plane" pos="0.3 0.1 2.6" size="2.5 2.1 0.3" xyaxes="1 0 0 0 -1 0" material="ceiling"/>
    <geom class="solid" type="plane" pos="2.8 0.1 1.3" size="2.1 1.3 0.2" xyaxes="0 -1 0 0 0 1" material="bricks"/>
    <geom class="solid" type="plane" pos="0.3 2.2 1.3" size="2.5 1.3 0.2" xyaxes="1 0 0 0 0 1" material="wallpaper"/>
    <geom class="solid" type="plane" pos="-2.2 0.1 1.3" size="2.1 1.3 0.2" xyaxes="0 1 0 0 0 1" material="panels"/>
    <geom class="solid" type="plane" pos="0.3 -2 1.3" size="2.5 1.3 0.2" xyaxes="-1 0 0 0 0 1" material="blank"/>
    <geom pos="0.3 2.19 0.05" size="2.5 0.01 0.05"/>
    <geom pos="0.3 -1.99 0.05" size="2.5 0.01 0.05"/>
    <geom pos="-1.1 0.1 2.53" size="2.1 0.07 0.07" euler="0 0 90" material="oak"/>
    <geom pos="1.7 0.1 2.53" size="2.1 0.07 0.07" euler="0 0 90" material="oak"/>
    <geom type="ellipsoid" pos="0.5 0.2 2.58" size="0.22 0.22 0.1" material="glow"/>
    <geom type="plane" pos="1.15 0.1 0.008" size="1.1 0.77 0.2" euler="0 0 84" material="rug"/>

    <body name="window" pos="0.9 2.19 1.55" xyaxes="1 0 0 0 0 1">
      <geom size="0.8 0.52 0.012"/>
      <geom type="plane" pos="0 0 0.018" size="0.74 0.46 1" material="garden"/>
      <geom pos="0 0 0.02" size="0.02 0.48 0.015"/>
      <geom pos="0 0.18 0.02" size="0.76 0.012 0.012"/>
      <geom pos="0 -0.53 0.06" size="0.86 0.02 0.07"/>
    </body>
    <body name="door" pos="-2.19 -1.1 1.03" xyaxes="0 1 0 0 0 1">
      <geom size="0.5 1.05 0.012"/>
      <geom pos="0 -0.03 0.02" size="1 0.42 0.012" euler="0 0 90" material="walnut"/>
      <geom pos="0.31 0 0.06" size="0.06 0.01 0.01" rgba="0.85 0.75 0.4 1"/>
    </body>
    <body name="painting" pos="2.78 0.35 1.65" xyaxes="0 -1 0 0 0 1">
      <geom size="0.56 0.4 0.015" rgba="0.1 0.1 0.1 1"/>
      <geom type="plane" pos="0 0 0.02" size="0.52 0.36 0.3" material="painting"/>
    </body>
    <body name="cat" pos="2.78 -0.95 1.6" xyaxes="0 -1 0 0 0 1">
      <geom size="0.4 0.28 0.015"/>
      <geom type="plane" pos="0 0 0.02" size="0.36 0.24 0.3" material="cat"/>
    </body>
    <body name="coffee" pos="-2.18 0.05 1.65" xyaxes="0 1 0 0 0 1">
      <geom size="0.4 0.28 0.015" rgba="0.1 0.1 0.1 1"/>
      <geom type="plane" pos="0 0 0.02" size="0.36 0.24 0.3" material="coffee"/>
    </body>
    <body name="poster" pos="-2.19 1.25 1.6" xyaxes="0 1 0 0 0 1">
      <geom type="plane" size="0.3 0.43 0.3" material="poster"/>
    </body>
    <body name="photograph" pos="-1.25 2.18 1.65" xyaxes="1 0 0 0 0 1">
      <geom size="0.43 0.3 0.015" material="walnut"/>
      <geom type="plane" pos="0 0 0.02" size="0.39 0.26 0.3" material="street"/>
    </body>

    <body name="bookcase" pos="-1.15 -0.72 0" euler="0 0 -58">
      <geom class="solid" pos="0 -0.04 0.9" size="0.5 0.11 0.9" material="oak"/>
      <geom type="plane" pos="0 0.075 0.92" size="0.48 0.87 0.3" xyaxes="-1 0 0 0 0 1" material="books"/>
      <geom pos="-0.49 0 0.905" size="0.905 0.155 0.015" euler="0 90 0" material="oak"/>
      <geom pos="0.49 0 0.905" size="0.905 0.155 0.015" euler="0 90 0" material="oak"/>
      <replicate count="6" offset="0 0 0.348">
        <geom pos="0 0 0.05" size="0.48 0.152 0.012" material="oak"/>
      </replicate>
    </body>
    <body name="sideboard" pos="2.6 -0.8 0" xyaxes="0 -1 0 1 0 0">
      <geom class="solid" pos="0 0.03 0.38" size="0.62 0.16 0.38" material="walnut"/>
      <geom type="plane" pos="0 -0.136 0.4" size="0.58 0.35 0.3" xyaxes="1 0 0 0 0 1" material="more_books"/>
      <replicate count="3" offset="0 0 0.36">
        <geom pos="0 0 0.04" size="0.64 0.195 0.015" material="walnut"/>
      </replicate>
    </body>
    <body name="vase" pos="2.58 -1.15 0.775">
      <geom type="ellipsoid" pos="0 0 0.12" size="0.09 0.09 0.13" rgba="0.15 0.35 0.65 1"/>
      <geom type="cylinder" pos="0 0 0.27" size="0.03 0.05" rgba="0.15 0.35 0.65 1"/>
    </body>
    <body name="sofa" pos="0.95 1.72 0">
      <geom class="solid" pos="0 0 0.17" size="0.95 0.42 0.13" material="cloth"/>
      <geom pos="0 0.33 0.58" size="0.93 0.3 0.09" euler="82 0 0" material="cloth"/>
      <geom pos="-0.41 -0.08 0.37" size="0.4 0.36 0.07" material="cloth"/>
      <geom pos="0.41 -0.08 0.37" size="0.4 0.36 0.07" material="cloth"/>
      <geom pos="-0.92 0 0.34" size="0.3 0.43 0.1" euler="0 90 0" material="cloth"/>
      <geom pos="0.92 0 0.34" size="0.3 0.43 0.1" euler="0 90 0" material="cloth"/>
    </body>
    <body name="cushion" pos="1.45 1.85 0.62" euler="68 -12 8">
      <geom type="ellipsoid" size="0.25 0.21 0.08" material="cushion"/>
    </body>
    <body name="table" pos="0.75 -0.85 0" euler="0 0 12">
      <geom pos="0 0 0.73" size="0.55 0.35 0.02" material="oak"/>
      <geom class="solid" pos="0.49 0.29 0.355" size="0.025 0.025 0.355" material="walnut"/>
      <geom class="solid" pos="-0.49 0.29 0.355" size="0.025 0.025 0.355" material="walnut"/>
      <geom class="solid" pos="0.49 -0.29 0.355" size="0.025 0.025 0.355" material="walnut"/>
      <geom class="solid" pos="-0.49 -0.29 0.355" size="0.025 0.025 0.355" material="walnut"/>
    </body>
    <body name="magazine" pos="0.5 -0.82 0.755" euler="0 0 -125">
      <geom size="0.105 0.145 0.004" material="magazine"/>
    </body>
    <body name="carton" pos="1.08 -0.92 0.88" xyaxes="-0.6 -0.8 0 0 0 1">
      <geom size="0.1 0.13 0.035" material="carton"/>
    </body>
    <body name="orange" pos="0.78 -1.02 0.79">
      <geom type="sphere" size="0.04" rgba="0.95 0.52 0.1 1"/>
    </body>
    <body name="chair" pos="1.72 -0.95 0" euler="0 0 -15">
      <geom pos="0 0 0.45" size="0.21 0.21 0.02" rgba="0.7 0.2 0.16 1"/>
      <geom pos="0.18 0 0.8" size="0.022 0.21 0.09" rgba="0.7 0.2 0.16 1"/>
      <geom class="solid" pos="0.18 0.18 0.42" size="0.016 0.016 0.42" material="walnut"/>
      <geom class="solid" pos="0.18 -0.18 0.42" size="0.016 0.016 0.42" material="walnut"/>
      <geom class="solid" pos="-0.18 0.18 0.22" size="0.016 0.016 0.22" material="walnut"/>
      <geom class="solid" pos="-0.18 -0.18 0.22" size="0.016 0.016 0.22" material="walnut"/>
    </body>
    <body name="floor_lamp" pos="-0.55 0.8 0">
      <geom class="solid" type="cylinder" pos="0 0 0.03" size="0.15 0.03" rgba="0.15 0.15 0.15 1"/>
      <geom type="cylinder" pos="0 0 0.7" size="0.012 0.7" rgba="0.15 0.15 0.15 1"/>
      <geom type="cylinder" pos="0 0 1.52" size="0.14 0.12" material="glow"/>
    </body>
    <body name="plant" pos="2.3 1.25 0">
      <geom class="solid" type="cylinder" pos="0 0 0.18" size="0.17 0.18" rgba="0.85 0.83 0.78 1"/>
      <geom type="cylinder" pos="0 0 0.75" size="0.015 0.45" rgba="0.35 0.25 0.15 1"/>
      <replicate count="11" euler="0 0 137" offset="0 0 0.065">
        <geom type="ellipsoid" pos="0.18 0 0.68" size="0.22 0.075 0.01" euler="20 -38 0" rgba="0.2 0.5 0.2 1"/>
      </replicate>
    </body>
    <body name="ball" pos="-1.3 1.1 0.13">
      <geom type="sphere" size="0.13" rgba="0.85 0.15 0.15 1"/>
    </body>
  </worldbody>
</mujoco>
