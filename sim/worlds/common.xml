<!-- What the worlds share: settings that keep software rendering cheap, and the sample object. -->
<mujoco>
  <option integrator="implicitfast"/>
  <visual>
    <headlight active="0"/>
    <quality offsamples="0" shadowsize="1024" numslices="20" numstacks="8" numquads="2"/>
    <map znear="0.05" zfar="4" shadowscale="1"/>
  </visual>
  <default>
    <geom type="box" contype="0" conaffinity="0" mass="0" rgba="0.93 0.92 0.89 1"/>
    <material specular="0"/>
    <light specular="0 0 0"/>
    <default class="solid">
      <geom conaffinity="1" condim="1"/>
    </default>
  </default>
  <asset>
    <mesh name="bottle" file="bottle.obj"/>
  </asset>
</mujoco>
