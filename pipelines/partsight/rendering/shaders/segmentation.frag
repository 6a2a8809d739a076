#version 330 core
// pyrender passes the node's segmentation colour in this uniform. opengl.py sets that colour to
// (AMBIENT_LEVEL, DIFFUSE_WEIGHT, DEPTH_WEIGHT) of shading.py.
uniform vec3 color;

flat in float view_cosine;
out vec4 frag_color;  // red: grayscale; green: 8-bit depth

void main()
{
    float depth = 1.0 - gl_FragCoord.z;  // reversed: 1 at the near plane
    float grayscale = dot(color, vec3(1.0, view_cosine, depth));
    frag_color = vec4(grayscale, floor(depth * 256.0) / 255.0, 0.0, 1.0);
}
