"""A rig's design as a MuJoCo model."""

from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np


def words(*numbers):
    return " ".join(map(str, numbers))


def in_plane(point):
    """MuJoCo's x and z are the rig's x and y."""
    return words(point[0], 0, point[1])


HINGE = {"type": "hinge", "axis": "0 -1 0"}
SLIDE = {"type": "slide", "axis": "1 0 0"}
JOINTS = {"weld": [], "hinge": [HINGE], "slide": [SLIDE], "free": [SLIDE, SLIDE | {"axis": "0 0 1"}, HINGE]}


def add_body(parent, origin, name, part):
    body = SubElement(parent, "body", name=name, pos=in_plane(np.subtract(part.start, origin)))
    inertia = words(*[part.inertia] * 3)
    SubElement(
        body, "inertial", pos=in_plane(np.subtract(part.centre, part.start)), mass=str(part.mass), diaginertia=inertia
    )
    for kind in JOINTS[part.joint]:
        joint = SubElement(body, "joint", kind, damping=str(part.damping), stiffness=str(part.spring))
        if part.motor:
            joint.set("name", name)
        if part.range:
            joint.set("range", words(*part.range))
    shape = {"type": "sphere"}
    if part.end:
        shape = {"type": "capsule", "fromto": f"0 0 0 {in_plane(np.subtract(part.end, part.start))}"}
    SubElement(body, "geom", shape, size=str(part.radius), contype="1", conaffinity="0")
    SubElement(body, "site", name=name)
    return body


def twin(design, timestep, integrator):
    """The model and its data. The ground, if there is one, is flat."""
    root = Element("mujoco")
    SubElement(root, "option", timestep=str(timestep), integrator=integrator)
    world = SubElement(root, "worldbody")
    if design.ground:
        SubElement(world, "geom", type="plane", size="0 0 1", contype="0", conaffinity="1")
    bodies = []
    for place, part in enumerate(design.parts):
        is_first = part.parent is None
        origin = (0, 0) if is_first else design.parts[part.parent].start
        bodies.append(add_body(world if is_first else bodies[part.parent], origin, f"part{place}", part))
    actuators = SubElement(root, "actuator")
    for place, kind in design.actuators:
        part = design.parts[place]
        if kind == "motor":
            SubElement(actuators, "motor", joint=f"part{place}", gear=str(part.motor))
        else:
            force = part.thrust * np.subtract(part.end, part.start) / part.length
            limits = "0 1" if part.one_way else "-1 1"
            SubElement(actuators, "motor", site=f"part{place}", gear=f"{in_plane(force)} 0 0 0", ctrlrange=limits)
    model = mujoco.MjModel.from_xml_string(tostring(root, encoding="unicode"))
    return model, mujoco.MjData(model)


def in_rig_order(model):
    """The places of MuJoCo's joints, in the order of a rig's state. MuJoCo's own order is depth first."""
    return np.argsort([int(model.body(body).name.removeprefix("part")) for body in model.jnt_bodyid], kind="stable")
