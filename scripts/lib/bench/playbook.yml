# The files and the service that node setup keeps. rows/idle.sh writes kept.json and files/.
- hosts: all
  become: true
  gather_facts: false
  strategy: free
  vars_files: [kept.json]
  tasks:
    - name: Keep the settings
      ansible.builtin.copy:
        src: "files/{{ inventory_hostname }}{{ item.path }}"
        dest: "{{ item.path }}"
        mode: "{{ item.mode }}"
      loop: "{{ kept }}"
    - name: Keep the mirror running
      ansible.builtin.systemd_service: {name: sky-airgap-mirror, enabled: true, state: started}
